# podman build -t numatop:4.0.0 .
#
# The image has numatop and its libraries, and no shell. BASE is Debian 12 or a relative of it.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /numatop
COPY scripts/deps scripts/
RUN scripts/deps install build && apt-get -qq install --no-install-recommends make
COPY Makefile ./
COPY common common
COPY generic generic
COPY preload preload
COPY x86 x86
RUN make -s -j "$(nproc)" build/numatop
COPY scripts/make-root scripts/
RUN scripts/make-root build/numatop /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin LANG=C.UTF-8
EXPOSE 9846
ENTRYPOINT ["numatop"]
