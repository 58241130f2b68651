# From the root of the checkout:  docker build -f examples/kubernetes/Dockerfile -t zerobus-feeder:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/bin/zerobus-feeder /usr/local/bin/
RUN useradd --uid 10001 --create-home feeder
USER 10001
WORKDIR /home/feeder
ENTRYPOINT ["zerobus-feeder"]
