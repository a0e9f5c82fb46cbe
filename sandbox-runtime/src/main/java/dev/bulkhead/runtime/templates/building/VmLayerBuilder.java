package dev.bulkhead.runtime.templates.building;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.templates.TemplateFile;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.backend.qemu.QemuDriver;
import dev.bulkhead.runtime.backend.vm.Vm;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.oci.OciImage;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.registry.Origin;
import dev.bulkhead.runtime.registry.PackageCache;
import dev.bulkhead.runtime.templates.HostFiles;
import dev.bulkhead.runtime.templates.LayerBuilder;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.templates.TemplateAdditions;
import dev.bulkhead.runtime.templates.building.BuildVm.Input;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.commons.io.input.BoundedInputStream;

/** Builds a template's layer, with the installer's limits and the policy's registries and package rules. */
public final class VmLayerBuilder implements LayerBuilder {
    private final Policy policy;
    private final ToolPolicy tool;
    private final Egress egress;
    private final PackageCache packages;
    private final Threads.Step<QemuDriver> qemu;

    public VmLayerBuilder(Policy policy, Egress egress, PackageCache packages, Threads.Step<QemuDriver> qemu) {
        this.policy = policy;
        this.egress = egress;
        this.packages = packages;
        this.qemu = qemu;
        tool = policy.tool(ToolName.INSTALL_PACKAGE);
    }

    @Override
    public Product make(TemplateFile file, Template parent, Path scratch, Consumer<String> progress)
            throws IOException, InterruptedException {
        HostFiles files = HostFiles.of(file);
        Optional<OciImage> image = image(file, scratch, progress);
        image.ifPresent(ImageSetup::apply);
        Map<String, URI> suites = image.isPresent() ? ImageSetup.aptSuites(image.get(), parent) : parent.aptSuites();
        Map<String, String> environment = Template.overlay(
                image.map(ImageSetup::environment).orElse(parent.additions().environment()), file.environment());
        boolean foreign = image.isPresent() || parent.additions().image().isPresent();
        CacheSession cache = packages.open(parent.withAptSuites(suites));
        // An image has no mkfs.erofs, so the VM boots base and the new root is a folder in it.
        try (BuildVm vm = boot(Path.of(file.reference()).getFileName().toString(), parent.system(), cache, progress)) {
            if (image.isPresent()) {
                progress.accept("unpacking the image");
                vm.prepare(List.of());
                vm.run("unpacking the image", "unpack", List.of(), image.get().tree()::writeTar);
            } else {
                stack(vm, parent, scratch);
            }
            byte[] variables =
                    OverlayRoot.variables(cache, environment, foreign, "/root").getBytes(UTF_8);
            vm.run(
                    "entering its root",
                    "configure",
                    List.of(OverlayRoot.aptSources(suites.keySet())),
                    out -> out.write(variables));
            carryOut(file, files, vm, progress);
            progress.accept("packing it");
            String report = vm.run("packing it", "pack", List.of(), Input.NONE);
            Path layer = scratch.resolve("layer");
            vm.fetchLayer(layer);
            return new Product(layer, image.map(OciImage::name), environment, programs(report), suites, report);
        }
    }

    /** The packages that a VM of a Debian template finds in itself, as lines of type, name and version. */
    public String survey(Template template, Consumer<String> progress) throws IOException, InterruptedException {
        try (BuildVm vm = boot(template.name(), template, packages.open(template), progress)) {
            vm.prepare(List.of());
            return vm.run("listing its packages", "survey", List.of(), Input.NONE);
        }
    }

    private Optional<OciImage> image(TemplateFile file, Path scratch, Consumer<String> progress) {
        long capacity = tool.limits().disk().bytes();
        if (file.base() instanceof TemplateFile.Image source) {
            Optional<String> login = source.loginVariable().map(VmLayerBuilder::login);
            Origin origin =
                    new Origin(source.image().registry(), policy.network(), egress.secrets(), egress.upstreamTls());
            return Optional.of(OciImage.pull(source.image(), login, origin, scratch, capacity, progress));
        }
        return file.base() instanceof TemplateFile.Archive archive
                ? Optional.of(OciImage.open(archive.file(), scratch, capacity, progress))
                : Optional.empty();
    }

    private static String login(String variable) {
        String value = System.getenv().getOrDefault(variable, "");
        if (!value.contains(":")) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "The variable " + variable + " of login-from-env must be set to user:password.");
        }
        return value;
    }

    private BuildVm boot(String name, Template root, CacheSession cache, Consumer<String> progress)
            throws IOException, InterruptedException {
        Vm vm = qemu.run().restore(root, tool, progress);
        try {
            return new BuildVm(name, tool, vm, egress.open(tool, Map.of(Template.CACHE_HOST, cache)), cache);
        } catch (RuntimeException e) {
            vm.close();
            throw e;
        }
    }

    private static void stack(BuildVm vm, Template parent, Path scratch) throws IOException, InterruptedException {
        List<Path> layers = new ArrayList<>();
        List<String> lowers = new ArrayList<>(parent.additions().ownRoot() ? List.of() : List.of("template"));
        for (TemplateAdditions.Extent extent : parent.additions().layers()) {
            Path layer = scratch.resolve("lower-" + layers.size());
            try (InputStream disk = Files.newInputStream(parent.layersDisk())) {
                disk.skipNBytes(extent.offset());
                Files.copy(
                        BoundedInputStream.builder()
                                .setInputStream(disk)
                                .setMaxCount(extent.size())
                                .get(),
                        layer);
            }
            layers.add(layer);
            lowers.add(0, Integer.toString(layers.size()));
        }
        vm.prepare(layers);
        vm.run("mounting its base", "stack", lowers, Input.NONE);
    }

    private void carryOut(TemplateFile file, HostFiles files, BuildVm vm, Consumer<String> progress)
            throws InterruptedException {
        // apt goes first, since it may bring what the other two need.
        for (PackageManager manager : List.of(PackageManager.APT, PackageManager.PIP, PackageManager.NPM)) {
            List<String> wanted = file.packages().getOrDefault(manager, List.of());
            if (!wanted.isEmpty()) {
                progress.accept("installing " + String.join(", ", wanted) + " with " + manager.id());
                List<String> arguments = new ArrayList<>(
                        List.of(Boolean.toString(policy.packages(manager).scripts()), "--"));
                arguments.addAll(wanted);
                vm.run("installing with " + manager.id(), manager.id(), arguments, Input.NONE);
            }
        }
        if (!file.files().isEmpty()) {
            progress.accept("copying files");
            vm.run("copying files", "files", List.of(), files::writeTar);
        }
        for (int i = 0; i < file.setup().size(); i++) {
            String doing = "setup command " + (i + 1) + " of " + file.setup().size();
            byte[] script = file.setup().get(i).getBytes(UTF_8);
            progress.accept(doing);
            vm.run(doing, "setup", List.of(), out -> out.write(script));
        }
    }

    private static Map<String, String> programs(String report) {
        Map<String, String> programs = new HashMap<>();
        report.lines()
                .filter(line -> line.matches("program (python3|node) /[ -~]{1,1000}"))
                .map(line -> line.split(" ", 3))
                .forEach(words -> programs.putIfAbsent(words[1], words[2]));
        return programs;
    }
}
