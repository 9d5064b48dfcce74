# The Java SDK with the first example of its README.
ARG MAVEN_IMAGE=maven:3.9-eclipse-temurin-17-noble
ARG JAVA_IMAGE=eclipse-temurin:17-jre-noble

FROM ${MAVEN_IMAGE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY shared/sdk/java /sdk
RUN make -C /sdk example DIR=/billing

FROM ${JAVA_IMAGE}
COPY --from=build /billing /billing
RUN mkdir /data && chown 10001:10001 /data
USER 10001:10001
WORKDIR /data
ENV HOME=/data JETJOB_DATA_DIR=/data
