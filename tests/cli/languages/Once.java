import java.nio.ByteBuffer;

/** Allocates in a method that runs once, and so is never compiled. */
public class Once {
	static ByteBuffer kept;

	public static void main(String[] arguments) {
		kept = ByteBuffer.allocateDirect(40 << 20);
	}
}
