import java.util.HashMap;
import java.util.Random;

/** Fills a hash map, prints "ready", and looks up random keys for ever. */
public class Lookups {
	public static void main(String[] arguments) {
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
