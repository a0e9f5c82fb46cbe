package dev.bulkhead.runtime.usage;

import dev.bulkhead.policy.Prices;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;

/** What was used, in whole numbers, so that sums are exact. Only what is shown is rounded, half to even. */
public record Amounts(
        BigInteger cpuMillis,
        BigInteger memoryByteMillis,
        BigInteger storageByteMillis,
        BigInteger sentBytes,
        BigInteger receivedBytes) {
    public static final Amounts NONE =
            new Amounts(BigInteger.ZERO, BigInteger.ZERO, BigInteger.ZERO, BigInteger.ZERO, BigInteger.ZERO);

    static final long HOUR = 3_600_000;
    private static final long GIB = 1L << 30;
    private static final long HOURS_IN_A_MONTH = 730;

    public Amounts plus(Amounts other) {
        return new Amounts(
                cpuMillis.add(other.cpuMillis),
                memoryByteMillis.add(other.memoryByteMillis),
                storageByteMillis.add(other.storageByteMillis),
                sentBytes.add(other.sentBytes),
                receivedBytes.add(other.receivedBytes));
    }

    Amounts times(long count) {
        BigInteger factor = BigInteger.valueOf(count);
        return new Amounts(
                cpuMillis.multiply(factor),
                memoryByteMillis.multiply(factor),
                storageByteMillis.multiply(factor),
                sentBytes.multiply(factor),
                receivedBytes.multiply(factor));
    }

    public BigDecimal vcpuSeconds() {
        return new BigDecimal(cpuMillis, 3);
    }

    public BigDecimal memoryGibSeconds() {
        return divide(new BigDecimal(memoryByteMillis), GIB * 1000, 3);
    }

    public BigDecimal storageGibHours() {
        return divide(new BigDecimal(storageByteMillis), GIB * HOUR, 6);
    }

    /** To six places, with one rounding. Egress is what was sent. */
    public BigDecimal cost(Prices prices) {
        BigDecimal overOneDenominator = term(cpuMillis, prices.vcpuHour(), GIB * HOURS_IN_A_MONTH)
                .add(term(memoryByteMillis, prices.memoryGibHour(), HOURS_IN_A_MONTH))
                .add(term(storageByteMillis, prices.storageGibMonth(), 1))
                .add(term(sentBytes, prices.egressGib(), HOUR * HOURS_IN_A_MONTH));
        return divide(overOneDenominator, GIB * HOUR * HOURS_IN_A_MONTH, 6);
    }

    private static BigDecimal term(BigInteger amount, BigDecimal price, long factor) {
        return new BigDecimal(amount).multiply(price).multiply(BigDecimal.valueOf(factor));
    }

    private static BigDecimal divide(BigDecimal amount, long unit, int places) {
        return amount.divide(BigDecimal.valueOf(unit), places, RoundingMode.HALF_EVEN);
    }
}
