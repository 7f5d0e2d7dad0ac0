# shellcheck shell=bash
# The Kafka client library; and for tests a broker, with kcat as an independent client.

packages+=(librdkafka-dev)
if wants test || wants peers || wants bench; then
    packages+=(kcat)
    extras+=(kafka)
fi

install_kafka() { maven_set kafka org.apache.kafka:kafka_2.13:4.1.0 org.slf4j:slf4j-simple:1.7.36; }
