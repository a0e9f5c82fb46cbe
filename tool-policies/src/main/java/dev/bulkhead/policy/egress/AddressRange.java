package dev.bulkhead.policy.egress;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Pattern;

/** A CIDR block. One address is a block with a full prefix. */
public record AddressRange(InetAddress first, int prefix) {
    private static final String OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
    private static final Pattern IPV4 = Pattern.compile(OCTET + "(\\." + OCTET + "){3}");
    private static final Pattern IPV6 = Pattern.compile("[0-9a-fA-F]{0,4}:[0-9a-fA-F:.]{1,44}");

    /** The addresses that stand for names inside a guest. No real host has them (RFC 2544). */
    public static final AddressRange MADE_UP = parse("198.18.0.0/15");

    public static AddressRange parse(String text) {
        int slash = text.indexOf('/');
        InetAddress address = literal(slash < 0 ? text : text.substring(0, slash))
                .orElseThrow(() -> new IllegalArgumentException("'" + text + "' is not an IP address or a CIDR block"));
        int bits = address.getAddress().length * 8;
        if (slash < 0) {
            return new AddressRange(address, bits);
        }
        String length = text.substring(slash + 1);
        if (!length.matches("[0-9]{1,3}") || Integer.parseInt(length) > bits) {
            throw new IllegalArgumentException("'" + text + "' needs a prefix length from 0 to " + bits);
        }
        int prefix = Integer.parseInt(length);
        AddressRange range = new AddressRange(address(masked(address, prefix)), prefix);
        if (!range.first.equals(address)) {
            throw new IllegalArgumentException("'" + text + "' has bits set after its prefix. Write " + range
                    + " for the block, or the address alone");
        }
        return range;
    }

    public boolean contains(InetAddress address) {
        return Arrays.equals(masked(address, prefix), first.getAddress());
    }

    public boolean within(AddressRange other) {
        return prefix >= other.prefix && other.contains(first);
    }

    boolean single() {
        return prefix == first.getAddress().length * 8;
    }

    @Override
    public String toString() {
        return single() ? format(first) : format(first) + "/" + prefix;
    }

    public static Optional<InetAddress> literal(String text) {
        boolean bracketed = text.startsWith("[") && text.endsWith("]");
        String bare = bracketed ? text.substring(1, text.length() - 1) : text;
        try {
            // Neither a dotted quad nor anything in brackets makes the JDK ask a resolver.
            if (IPV6.matcher(bare).matches()) {
                return Optional.of(InetAddress.getByName("[" + bare + "]"));
            }
            return IPV4.matcher(text).matches() ? Optional.of(InetAddress.getByName(text)) : Optional.empty();
        } catch (UnknownHostException e) {
            return Optional.empty();
        }
    }

    public static InetAddress address(byte[] bytes) {
        try {
            return InetAddress.getByAddress(bytes);
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException("an address has 4 or 16 bytes", e);
        }
    }

    public static String format(InetAddress address) {
        return address.getHostAddress().replaceFirst("(^|:)0(:0)+(:|$)", "::");
    }

    private static byte[] masked(InetAddress address, int prefix) {
        byte[] bytes = address.getAddress();
        for (int i = 0; i < bytes.length; i++) {
            int kept = Math.max(0, Math.min(8, prefix - 8 * i));
            bytes[i] = (byte) (bytes[i] & (0xFF00 >> kept));
        }
        return bytes;
    }
}
