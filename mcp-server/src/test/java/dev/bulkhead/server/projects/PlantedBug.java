package dev.bulkhead.server.projects;

/** A mistake in one of a project's files, which its tests find. {@code right} and {@code wrong} are on one line. */
record PlantedBug(String file, String right, String wrong) {}
