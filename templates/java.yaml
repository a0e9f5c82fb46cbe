# base, with a JDK, Maven and Debian's Gradle, which is version 4.4. docs/toolchains.md shows how to use a newer one.
version: 1
from: base
apt:
  - default-jdk-headless
  - gradle
  - maven
environment:
  JAVA_HOME: /usr/lib/jvm/default-java
files:
  - at: /etc/mavenrc
    text: |
      # Under emulation the optimising compiler costs a build more than it gives back, as does checking Maven's own
      # classes. The JVMs that run the tests get the first setting alone.
      if grep -q '^model name.*QEMU' /proc/cpuinfo; then
        export JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 ${JAVA_TOOL_OPTIONS:-}"
        MAVEN_OPTS="-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote ${MAVEN_OPTS:-}"
      fi
      # Maven's classes, parsed beforehand. Another JDK or Maven goes on without them.
      if [ -f /opt/maven-classes.jsa ]; then
        MAVEN_OPTS="-XX:SharedArchiveFile=/opt/maven-classes.jsa -Xlog:cds*=off ${MAVEN_OPTS:-}"
      fi
setup:
  - |
    cd /tmp
    echo '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>' >pom.xml
    MAVEN_OPTS='-XX:ArchiveClassesAtExit=/opt/maven-classes.jsa -Xlog:cds*=off' mvn --offline -Dmaven.repo.local=/tmp/m2 validate
