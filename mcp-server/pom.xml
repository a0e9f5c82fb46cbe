<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.bulkhead</groupId>
    <artifactId>bulkhead</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>mcp-server</artifactId>
  <description>The MCP server and the command line</description>

  <dependencies>
    <dependency>
      <groupId>dev.bulkhead</groupId>
      <artifactId>sandbox-runtime</artifactId>
    </dependency>
  </dependencies>
</project>
