import java.util.ArrayList;
import java.util.List;
import java.util.zip.Inflater;

/** Never ends its Inflaters, in a method that gets hot, and also fills the Java heap. */
public class Inflaters {
    static final List<Object> kept = new ArrayList<>();

    static void openArchive() {
        kept.add(new Inflater());
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 20000; i++) {
            openArchive();
            if (i % 100 == 0)
                Thread.sleep(2);
        }
        for (int i = 0; i < 400; i++)
            kept.add(new byte[100000]);
        System.out.println(kept.size());
    }
}
