import java.util.ArrayList;
import java.util.List;

/** Keeps one more array for every request. */
public class Keeps {
	public static void main(String[] arguments) throws InterruptedException {
		List<byte[]> kept = new ArrayList<>();
		System.err.println("ready");
		for (int i = 0; i < 3000; i++) {
			kept.add(new byte[10000]);
			Thread.sleep(50);
		}
	}
}
