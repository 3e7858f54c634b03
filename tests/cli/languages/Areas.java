import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Fills the heap, the metaspace and direct buffers once for each line of its input. */
public class Areas {
	static final List<Object> KEPT = new ArrayList<>();

	public static class Plugin {}

	static class Loader extends ClassLoader {
		Loader(byte[] code) {
			KEPT.add(defineClass(null, code, 0, code.length));
		}
	}

	static void receiveFrame() {
		KEPT.add(ByteBuffer.allocateDirect(8 << 10));
	}

	public static void main(String[] arguments) throws Exception {
		byte[] code;
		try (InputStream in = Areas.class.getResourceAsStream("Areas$Plugin.class")) {
			code = in.readAllBytes();
		}
		System.out.println("ready");
		for (int next; (next = System.in.read()) >= 0;) {
			for (int i = 0; next == '\n' && i < 3000; i++) {
				KEPT.add(new byte[4 << 10]);
				receiveFrame();
				new Loader(code);
			}
			System.out.println("filled");
		}
	}
}
