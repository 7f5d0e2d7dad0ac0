import com.fasterxml.jackson.databind.ObjectMapper;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import io.debezium.engine.format.KeyValueHeaderChangeEventFormat;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Runs Debezium's embedded engine once for each line of standard input, which is a connector's
 * configuration as JSON, and answers with a line. Keys of its own:
 *
 * <pre>
 * run.until   ends the run after the first message whose value has this text,
 * run.count   or after this many messages. Only the offsets of those are stored.
 * run.lines   a file that gets each message as a line of JSON,
 * run.values  one that gets only the values,
 * run.kafka   or a broker, to which Kafka's own producer sends them.
 * </pre>
 */
public class RunDebezium implements DebeziumEngine.ChangeConsumer<ChangeEvent<String, String>> {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final CompletableFuture<String> outcome = new CompletableFuture<>();
    private final Properties config;
    private final String until;
    private Writer lines, values;
    private KafkaProducer<String, String> producer;
    private long left, firstNanos, sent;

    private RunDebezium(Properties config) {
        this.config = config;
        until = config.getProperty("run.until");
        left = Long.parseLong(config.getProperty("run.count", "-1"));
    }

    public static void main(String[] arguments) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println(new RunDebezium(JSON.readValue(line, Properties.class)).run());
        }
        System.exit(0);
    }

    private Writer open(String key) throws Exception {
        String path = config.getProperty(key);
        return path == null ? null : Files.newBufferedWriter(Path.of(path));
    }

    private String run() throws Exception {
        String broker = config.getProperty("run.kafka");
        var text = new StringSerializer();
        var format = KeyValueHeaderChangeEventFormat.of(Json.class, Json.class, Json.class);
        try (var lines = this.lines = open("run.lines");
                var values = this.values = open("run.values");
                var producer = this.producer = broker == null ? null
                        : new KafkaProducer<>(Map.of("bootstrap.servers", broker), text, text)) {
            var engine = DebeziumEngine.create(format)
                    .using(config)
                    .using((ok, message, cause) -> outcome.complete("failed: " + message + cause))
                    .notifying(this)
                    .build();
            var thread = new Thread(engine);
            thread.start();
            String result = outcome.get();
            if (!result.startsWith("failed")) {
                engine.close();
            }
            thread.join();
            return result.replace('\n', ' ');
        }
    }

    private void deliver(ChangeEvent<String, String> event) throws Exception {
        if (values != null && event.value() != null) {
            values.append(event.value()).append('\n');
        }
        if (lines != null) {
            Map<String, Object> headers = new LinkedHashMap<>(), line = new LinkedHashMap<>();
            event.headers().forEach(header -> headers.put(header.getKey(), header.getValue()));
            line.put("topic", event.destination());
            line.put("key", event.key());
            line.put("value", event.value());
            line.put("headers", headers);
            lines.append(JSON.writeValueAsString(line)).append('\n');
        }
        if (producer != null) {
            producer.send(new ProducerRecord<>(
                    event.destination(), event.partition(), event.key(), event.value()));
        }
    }

    @Override
    public void handleBatch(
            List<ChangeEvent<String, String>> events,
            DebeziumEngine.RecordCommitter<ChangeEvent<String, String>> committer)
            throws InterruptedException {
        if (left == 0) {
            return;
        }
        firstNanos = sent == 0 ? System.nanoTime() : firstNanos;
        for (var event : events) {
            try {
                deliver(event);
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
            committer.markProcessed(event);
            sent++;
            boolean last = until != null && event.value() != null && event.value().contains(until);
            left = last ? 0 : left - 1;
            if (left == 0) {
                break;
            }
        }
        if (producer != null) {
            producer.flush();
        }
        committer.markBatchFinished();
        if (left == 0) {
            outcome.complete(sent + " " + (System.nanoTime() - firstNanos) / 1e9);
        }
    }
}
