package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.AddressRange;
import dev.bulkhead.policy.egress.Host;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** The addresses that stand for names in one guest. A name's address comes from its hash, so it is the same after a restart. */
final class SyntheticAddresses {
    private static final int MOST_NAMES = 8192;
    private static final int FIRST =
            ByteBuffer.wrap(AddressRange.MADE_UP.first().getAddress()).getInt();
    private static final int SIZE = 1 << (32 - AddressRange.MADE_UP.prefix());

    private final Map<Host, InetAddress> byName = new LinkedHashMap<>(16, 0.75f, true);
    private final Map<InetAddress, Host> byAddress = new HashMap<>();

    synchronized InetAddress addressOf(Host.Name name) {
        InetAddress known = byName.get(name);
        if (known != null) {
            return known;
        }
        if (byName.size() == MOST_NAMES) {
            byAddress.remove(byName.remove(byName.keySet().iterator().next()));
        }
        // Multiplying spreads names such as a1 and a2, whose hash codes are neighbours.
        int offset = Math.floorMod(name.value().hashCode() * 0x9E3779B1, SIZE);
        // Some programs take a last byte of 0 or 255 for a network or broadcast address.
        while ((offset & 0xFF) == 0 || (offset & 0xFF) == 0xFF || byAddress.containsKey(address(offset))) {
            offset = (offset + 1) % SIZE;
        }
        InetAddress address = address(offset);
        byName.put(name, address);
        byAddress.put(address, name);
        return address;
    }

    synchronized Optional<Host> nameOf(InetAddress address) {
        return Optional.ofNullable(byAddress.get(address));
    }

    private static InetAddress address(int offset) {
        try {
            return InetAddress.getByAddress(
                    ByteBuffer.allocate(4).putInt(FIRST + offset).array());
        } catch (UnknownHostException e) {
            throw new IllegalStateException("four bytes are always an address", e);
        }
    }
}
