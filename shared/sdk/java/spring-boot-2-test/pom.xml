<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jetjob</groupId>
    <artifactId>jetjob-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>spring-boot-2-test</artifactId>
  <description>Runs the starter's tests on Spring Boot 2.7, with its older Gson and SLF4J.</description>

  <properties>
    <spotless.skip>true</spotless.skip>
    <checkstyle.skip>true</checkstyle.skip>
    <maven.test.skip>false</maven.test.skip>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-dependencies</artifactId>
        <version>${spring-boot-2.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>io.jetjob</groupId>
      <artifactId>jetjob-spring-boot-starter</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-actuator</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <testSourceDirectory>../jetjob-spring-boot-starter/src/test/java</testSourceDirectory>
  </build>
</project>
