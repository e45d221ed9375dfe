# From the root of a clone:
#
#     docker build -f deploy/Dockerfile -t pingstone .
#     docker build -f deploy/Dockerfile -t pingstone-java --target with-java .

FROM python:3.13-slim AS build
COPY pyproject.toml README.md LICENSE /build/
COPY tools/package_page.py /build/tools/
COPY src /build/src
RUN python -m venv /opt/pingstone
RUN /opt/pingstone/bin/pip install --no-cache-dir "/build[monitor,api,socks]"

FROM python:3.13-slim AS base
COPY --from=build /opt/pingstone /opt/pingstone
RUN install -d -o 10001 -g 10001 /data
# Inside a container, loopback cannot be published. Publish the port on the host's loopback instead.
ENV PATH=/opt/pingstone/bin:$PATH HOME=/data PYTHONUNBUFFERED=1 PINGSTONE_HOST=0.0.0.0
USER 10001:10001
WORKDIR /data
# With no shell in between, pingstone is process 1 and gets the signal to stop. It needs no init.
ENTRYPOINT ["pingstone"]
CMD ["api"]

# For `pingstone supervise`. Use the Java that your version of the game asks for.
FROM base AS with-java
COPY --from=eclipse-temurin:25-jre /opt/java/openjdk /opt/java/openjdk
ENV JAVA_HOME=/opt/java/openjdk PATH=/opt/java/openjdk/bin:$PATH
CMD ["supervise", "/data", "--", "java", "-jar", "server.jar", "nogui"]

# For deploy/compose.servers.yml, where pingstone starts and stops other containers.
FROM base AS with-docker
COPY --from=docker:cli /usr/local/bin/docker /usr/local/bin/docker

# The last stage is the one that is built by default.
FROM base AS pingstone
