import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;

/**
 * Runs the Flink SQL of standard input on a local cluster. For each SELECT it prints a line "query",
 * then a line for each change of the result: its kind, and its fields in hex, with - for NULL.
 */
public class RunFlink {
    public static void main(String[] arguments) {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "off");
        try {
            run();
        } catch (Throwable failure) {
            for (; failure != null; failure = failure.getCause()) {
                System.err.printf("%.500s%n", failure);
            }
            System.exit(1);
        }
        System.exit(0);
    }

    private static void run() throws Exception {
        var flink = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        flink.getConfig().set("parallelism.default", "1").set("restart-strategy.type", "none");
        flink.getConfig().set("rest.bind-address", "127.0.0.1").set("rest.address", "127.0.0.1");
        flink.getConfig().set("jobmanager.bind-host", "127.0.0.1");
        flink.getConfig().set("taskmanager.bind-host", "127.0.0.1");
        String script = new String(System.in.readAllBytes(), StandardCharsets.UTF_8);
        for (String text : script.replaceAll("(?m)^--.*", "").split(";\n")) {
            String statement = text.strip();
            if (statement.startsWith("SET ")) { // Which only Flink's own client takes.
                String[] parts = statement.split("'");
                flink.getConfig().set(parts[1], parts[3]);
            } else if (statement.startsWith("SELECT ")) {
                System.out.println("query");
                flink.executeSql(statement).collect().forEachRemaining(RunFlink::print);
            } else if (!statement.isEmpty()) {
                flink.executeSql(statement);
            }
        }
    }

    private static void print(Row row) {
        var line = new StringBuilder(row.getKind().shortString());
        for (int i = 0; i < row.getArity(); i++) {
            Object field = row.getField(i);
            line.append(',').append(field == null ? "-" : HexFormat.of().formatHex(
                    field instanceof byte[] bytes ? bytes
                            : field.toString().getBytes(StandardCharsets.UTF_8)));
        }
        System.out.println(line);
    }
}
