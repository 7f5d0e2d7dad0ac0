import com.oceanbase.clogproxy.client.LogProxyClient;
import com.oceanbase.clogproxy.client.config.ClientConf;
import com.oceanbase.clogproxy.client.config.ObReaderConfig;
import com.oceanbase.clogproxy.client.exception.LogProxyClientException;
import com.oceanbase.clogproxy.client.listener.RecordListener;
import com.oceanbase.oms.logmessage.DataMessage;
import com.oceanbase.oms.logmessage.LogMessage;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.StringJoiner;

/**
 * Prints what the makers' client reads, as JSON lines with values in Base64: the records on standard
 * input, or with PORT PASSWORD VERSION [CA] those of a subscription.
 */
public class Subscriber {
    static String quoted(Object text) {
        return text == null ? "null" : "\"" + text.toString().replaceAll("[\"\n]", " ") + "\"";
    }

    static void print(LogMessage message) {
        StringJoiner before = new StringJoiner(",", "{", "}"), after = new StringJoiner(",", "{", "}");
        if (message.getFieldList() != null) {
            for (DataMessage.Record.Field field : message.getFieldList()) {
                String value = field.getValue() == null ? null
                    : Base64.getEncoder().encodeToString(field.getValue().getBytes());
                (field.isPrev() ? before : after).add(quoted(field.getFieldname()) + ":["
                    + quoted(field.getType()) + "," + field.isPrimary() + "," + quoted(value) + "]");
            }
        }
        System.out.println("{\"op\":" + quoted(message.getOpt()) + ",\"db\":" + quoted(message.getDbName())
            + ",\"table\":" + quoted(message.getTableName()) + ",\"safe\":" + message.getSafeTimestamp()
            + ",\"old\":" + before + ",\"new\":" + after + "}");
    }

    static void parse() throws Exception {
        ByteBuffer all = ByteBuffer.wrap(System.in.readAllBytes()).order(ByteOrder.LITTLE_ENDIAN);
        while (all.hasRemaining()) {
            byte[] one = new byte[8 + all.getInt(all.position() + 4)];
            all.get(one);
            LogMessage message = new LogMessage(false);
            message.parse(one);
            print(message);
        }
    }

    public static void main(String[] words) throws Exception {
        if (words.length == 0) {
            parse();
            return;
        }
        ObReaderConfig config = new ObReaderConfig();
        config.setRsList("127.0.0.1:2882:2881");
        config.setUsername("reader@t1");
        config.setPassword(words[1]);
        config.setTableWhiteList("t1.app.*");
        config.setStartTimestamp(0L);
        ClientConf.Builder builder =
            ClientConf.builder().protocolVersion(Integer.parseInt(words[2])).retryIntervalS(1);
        if (words.length > 3)
            builder.sslContext(SslContextBuilder.forClient().trustManager(new File(words[3])).build());
        LogProxyClient client =
            new LogProxyClient("127.0.0.1", Integer.parseInt(words[0]), config, builder.build());
        client.addListener(new RecordListener() {
            public void notify(LogMessage message) {
                print(message);
            }

            public void onException(LogProxyClientException exception) {
                System.out.println("{\"op\":\"exception\",\"text\":" + quoted(exception.getMessage()) + "}");
            }
        });
        client.start();
        client.join();
    }
}
