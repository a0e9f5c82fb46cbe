package dev.bulkhead.policy.egress;

import java.net.InetAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Addresses that are not on the public internet, after IANA's special-purpose registries. */
record SpecialRange(String kind, AddressRange range) {
    /** The first match counts, so narrow ranges come before those that hold them. */
    private static final List<SpecialRange> ALL = Stream.of(
                    ranges(
                            "cloud metadata",
                            "169.254.169.254",
                            "169.254.170.2",
                            "169.254.170.23",
                            "100.100.100.200",
                            "168.63.129.16",
                            "192.0.0.192",
                            "fd00:ec2::254",
                            "fd00:ec2::23",
                            "fd20:ce::254"),
                    ranges("loopback", "127.0.0.0/8", "::1", "0.0.0.0/8", "::"),
                    ranges(
                            "private",
                            "10.0.0.0/8",
                            "172.16.0.0/12",
                            "192.168.0.0/16",
                            "100.64.0.0/10",
                            "fc00::/7",
                            "fec0::/10"),
                    ranges("link-local", "169.254.0.0/16", "fe80::/10"),
                    ranges("multicast", "224.0.0.0/4", "ff00::/8"),
                    ranges(
                            "reserved",
                            "192.0.0.0/24",
                            "192.0.2.0/24",
                            "192.88.99.0/24",
                            "198.18.0.0/15",
                            "198.51.100.0/24",
                            "203.0.113.0/24",
                            "240.0.0.0/4",
                            "2001::/23",
                            "2001:db8::/32",
                            "3fff::/20",
                            "::/3",
                            "4000::/2",
                            "8000::/1"))
            .flatMap(List::stream)
            .toList();

    private static final AddressRange NAT64 = AddressRange.parse("64:ff9b::/96");
    private static final AddressRange SIX_TO_FOUR = AddressRange.parse("2002::/16");

    static Optional<SpecialRange> of(InetAddress address) {
        InetAddress reached = reached(address);
        return ALL.stream().filter(special -> special.range.contains(reached)).findFirst();
    }

    /** The IPv4 address that a mapped, NAT64 or 6to4 address leads to; any other address itself. */
    static InetAddress reached(InetAddress address) {
        byte[] bytes = address.getAddress();
        if (NAT64.contains(address)) {
            return AddressRange.address(Arrays.copyOfRange(bytes, 12, 16));
        }
        return AddressRange.address(SIX_TO_FOUR.contains(address) ? Arrays.copyOfRange(bytes, 2, 6) : bytes);
    }

    private static List<SpecialRange> ranges(String kind, String... blocks) {
        return Arrays.stream(blocks)
                .map(block -> new SpecialRange(kind, AddressRange.parse(block)))
                .toList();
    }
}
