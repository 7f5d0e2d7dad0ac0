# shellcheck shell=bash
# The formats for Kafka, and the programs against which they are tested.

packages+=(libpcre2-dev)
if wants peers || wants bench; then
    extras+=(debezium)
fi
if wants peers; then
    extras+=(flink)
fi

install_debezium() {
    maven_set debezium io.debezium:debezium-{embedded,connector-mysql,storage-file}:3.3.1.Final \
        org.slf4j:slf4j-simple:1.7.36
}

install_flink() {
    maven_set flink org.apache.flink:flink-connector-kafka:3.4.0-1.20 org.slf4j:slf4j-simple:1.7.36 \
        org.apache.flink:flink-{clients,json,connector-base,connector-files}:1.20.1 \
        org.apache.flink:flink-table-{api-java-bridge,planner-loader,runtime}:1.20.1
}
