package dev.bulkhead.policy;

import java.math.BigDecimal;

/** What {@code usage} charges. A price that is not set is zero. */
public record Prices(
        String currency,
        BigDecimal vcpuHour,
        BigDecimal memoryGibHour,
        BigDecimal storageGibMonth,
        BigDecimal egressGib) {}
