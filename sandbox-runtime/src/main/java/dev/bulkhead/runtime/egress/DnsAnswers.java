package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.Host;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.CodecException;
import io.netty.handler.codec.dns.DefaultDnsRawRecord;
import io.netty.handler.codec.dns.DefaultDnsResponse;
import io.netty.handler.codec.dns.DnsOpCode;
import io.netty.handler.codec.dns.DnsQuery;
import io.netty.handler.codec.dns.DnsRecord;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.handler.codec.dns.DnsResponse;
import io.netty.handler.codec.dns.DnsResponseCode;
import io.netty.handler.codec.dns.DnsSection;
import io.netty.handler.codec.dns.TcpDnsQueryDecoder;
import io.netty.handler.codec.dns.TcpDnsResponseEncoder;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Optional;

/** Answers a guest's DNS queries. It knows no resolver, so no query can leave the host. */
final class DnsAnswers {
    private static final int HEADER = 12;
    private static final int LARGEST_QUERY = 4096;
    private static final int TTL_SECONDS = 60;

    /** Gives the made-up address of a name that may be reached. */
    @FunctionalInterface
    interface Names {
        Optional<InetAddress> lookUp(Host.Name name, boolean wantsIpv4);
    }

    private DnsAnswers() {}

    static Optional<byte[]> answer(byte[] packet, Names names) {
        if (packet.length < HEADER || packet.length > LARGEST_QUERY) {
            return Optional.empty();
        }
        // Only the question counts. Netty's decoder leaks the records of a packet that turns out malformed.
        byte[] question = packet.clone();
        Arrays.fill(question, 6, HEADER, (byte) 0);
        // The TCP codecs take plain bytes behind a length; the UDP ones would need socket addresses.
        EmbeddedChannel channel = new EmbeddedChannel(new TcpDnsQueryDecoder(), new TcpDnsResponseEncoder());
        channel.config().setAllocator(new UnpooledByteBufAllocator(false, true));
        try {
            channel.writeInbound(Unpooled.buffer().writeShort(question.length).writeBytes(question));
            DnsQuery query = channel.readInbound();
            try {
                channel.writeOutbound(respond(query, names));
            } finally {
                query.release();
            }
            ByteBuf encoded = channel.readOutbound();
            byte[] answer = ByteBufUtil.getBytes(encoded.skipBytes(2));
            encoded.release();
            return Optional.of(answer);
        } catch (CodecException notAQuery) {
            return Optional.empty();
        } finally {
            channel.finishAndReleaseAll();
        }
    }

    private static DnsResponse respond(DnsQuery query, Names names) {
        DnsResponse response = new DefaultDnsResponse(query.id(), query.opCode())
                .setRecursionDesired(query.isRecursionDesired())
                .setRecursionAvailable(true);
        if (!query.opCode().equals(DnsOpCode.QUERY)) {
            return response.setCode(DnsResponseCode.NOTIMP);
        }
        if (query.count(DnsSection.QUESTION) != 1) {
            return response.setCode(DnsResponseCode.FORMERR);
        }
        DnsRecord question = query.recordAt(DnsSection.QUESTION);
        response.addRecord(DnsSection.QUESTION, question);
        boolean ipv4 = question.type().equals(DnsRecordType.A);
        Optional<InetAddress> address = nameOf(question).flatMap(name -> names.lookUp(name, ipv4));
        if (address.isEmpty()) {
            return response.setCode(DnsResponseCode.NXDOMAIN);
        }
        if (ipv4 && question.dnsClass() == DnsRecord.CLASS_IN) {
            response.addRecord(
                    DnsSection.ANSWER,
                    new DefaultDnsRawRecord(
                            question.name(),
                            DnsRecordType.A,
                            TTL_SECONDS,
                            Unpooled.wrappedBuffer(address.get().getAddress())));
        }
        return response;
    }

    private static Optional<Host.Name> nameOf(DnsRecord question) {
        try {
            return Host.parse(question.name()) instanceof Host.Name name ? Optional.of(name) : Optional.empty();
        } catch (IllegalArgumentException notAName) {
            return Optional.empty();
        }
    }
}
