# shellcheck shell=bash disable=SC2154
# Peers that are written in Java, as their makers' Maven artifacts. See scripts/testbed/java.py.

if wants test || wants peers || wants bench; then
    type -P javac >/dev/null || packages+=(default-jdk-headless)
    type -P mvn >/dev/null || packages+=(maven)
fi

# maven_set NAME GROUP:ARTIFACT:VERSION... puts those and all that they need in $tools/NAME/lib.
maven_set() {
    local prefix=$tools/$1 artifact group name version
    shift
    rm -rf "$prefix"
    mkdir -p "$prefix"
    {
        echo '<project><modelVersion>4.0.0</modelVersion><groupId>dbweir</groupId>'
        echo '<artifactId>peer</artifactId><version>1</version><dependencies>'
        for artifact; do
            IFS=: read -r group name version <<<"$artifact"
            echo "<dependency><groupId>$group</groupId><artifactId>$name</artifactId>"
            echo "<version>$version</version></dependency>"
        done
        echo '</dependencies></project>'
    } >"$prefix/pom.xml"
    MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC" \
        mvn -q -B -f "$prefix/pom.xml" -Dmaven.repo.local="$tools/maven" \
        org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
        -DincludeScope=runtime -Dmdep.prependGroupId -DoutputDirectory="$prefix/lib" >&2
    touch "$prefix/.ready"
}
