package dev.bulkhead.policy.egress;

import java.net.IDN;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** A host name or an IP address, in one spelling. Parsing never asks a resolver. */
public sealed interface Host {
    /** In lower case and ASCII, with no final dot. */
    record Name(String value) implements Host {
        private static final Pattern LABEL = Pattern.compile("[a-z0-9_][a-z0-9_-]{0,62}");
        private static final Pattern NUMBER = Pattern.compile("[0-9]+|0x[0-9a-f]*");

        public Name {
            String[] labels = value.split("\\.", -1);
            if (value.length() > 253 || !Arrays.stream(labels).allMatch(LABEL.asMatchPredicate())) {
                throw new IllegalArgumentException("'" + value + "' is not a host name");
            }
            // Resolvers read 2130706433 and 0x7f.1 as addresses.
            if (NUMBER.matcher(labels[labels.length - 1]).matches()) {
                throw new IllegalArgumentException(
                        "'" + value
                                + "' is not a host name or a plain address. Write four numbers up to 255, with no leading zeros");
            }
        }

        @Override
        public String toString() {
            return value;
        }
    }

    /** An IPv4-mapped address is held as IPv4. */
    record Address(InetAddress value) implements Host {
        public Address {
            value = AddressRange.address(value.getAddress());
        }

        /** IPv6 is in brackets, as in a URL. */
        @Override
        public String toString() {
            return value instanceof Inet6Address ? "[" + AddressRange.format(value) + "]" : AddressRange.format(value);
        }
    }

    static Host parse(String text) {
        Optional<InetAddress> address = AddressRange.literal(text);
        if (address.isPresent()) {
            return new Address(address.get());
        }
        String name = text.endsWith(".") ? text.substring(0, text.length() - 1) : text;
        if (name.chars().anyMatch(c -> c > 0x7F)) {
            name = IDN.toASCII(name);
        }
        return new Name(name.toLowerCase(Locale.ROOT));
    }
}
