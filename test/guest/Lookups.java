import java.util.HashMap;
import java.util.Random;

/** Fills a hash map, prints "ready", and looks up random keys for ever. With an argument, it
 * copies one large array piece by piece instead. */
public class Lookups {
	private static void copy() {
		final long[] from = new long[12 << 20], to = new long[1 << 10];

		System.out.println("ready");
		for (int at = 0;; at = (at + to.length) % from.length)
			System.arraycopy(from, at, to, 0, to.length);
	}

	public static void main(String[] arguments) {
		if (arguments.length > 0)
			copy();

		final int count = 400000;
		final HashMap<Integer, long[]> map = new HashMap<>(2 * count);
		final Random random = new Random(1);

		for (int key = 0; key < count; key++)
			map.put(key, new long[4]);
		final Integer[] keys = map.keySet().toArray(new Integer[0]);
		System.out.println("ready");
		for (;;)
			map.get(keys[random.nextInt(count)])[0]++;
	}
}
