# Selections, over an array of numatop's JSON lines or of rows.

def view($name): map(select(.view == $name));
# [a, b] for each interval that has both views.
def pairs($a; $b): group_by(.time) | map(view($a) + view($b) | select(length == 2));
def rows($comm): [view("processes")[].rows[] | select(.comm == $comm)];
def accesses: .local + .remote;
def total(figure): map(figure // empty) | add;
def median: sort | .[length / 2 | floor];

# Over several intervals, each counts for as much as it has samples.
def mean(figure): map(select(figure != null)) | total(figure * accesses) / total(accesses);

# The one watched process's remote_pct, less what its other areas add. mgen counts only the loads
# from its buffers, and on a busy host the interrupts that land in it are 3% of its accesses.
def share_of_buffers($starts):
	pairs("processes"; "areas")
	| map(select(.[0].rows[0].remote_pct != null)
	      | (.[1].rows | map(select(.access_pct > 0 and (.start | IN($starts[]) | not)))) as $rest
	      | .[0].rows[0]
	      | { all: accesses,
		  own: (accesses * (1 - ($rest | total(.access_pct) // 0) / 100)),
		  far: (accesses * (.remote_pct - ($rest | total(.access_pct * .remote_pct) // 0) / 100)) })
	| if total(.own) > 0.85 * total(.all) then total(.far) / total(.own)
	  else error("the buffers have only \(total(.own)) of \(total(.all)) accesses") end;

# Checks. Each prints what it saw, or stops jq with an error.

def check(condition; $wanted):
	if condition then "\(tojson): \($wanted)" else error("\(tojson) is not \($wanted)") end;
def is($value): check(. == $value; $value | tojson);
def between($low; $high):
	check(type == "number" and . >= $low and . <= $high; "between \($low) and \($high)");
def above($low): check(type == "number" and . > $low; "above \($low)");
def near($value; $points): between($value - $points; $value + $points);
def within($value; $percent): near($value; $value * $percent / 100);
# Of a row. One margin is missed by chance in one run of twenty.
def near_by_margin($truth; $margins):
	.remote_margin_pct as $margin | .remote_pct | near($truth; $margins * $margin);
def noted($pattern): [.[].notes[]] | unique | check(any(test($pattern)); "noting /\($pattern)/");

# Selections in the other views.

def all_rows($name): [view($name)[].rows[]];
def area($start): all_rows("areas") | map(select(.start == $start));
def of_function($name): all_rows("functions") | map(select(.function == $name));
# The path from the sampled function to each row of the trees.
def chains:
	[foreach all_rows("callchains")[] as $row ([]; .[:$row.depth] + [$row.function])] | unique;
def includes($item): if any(. == $item) then $item | is($item) else is("with \($item)") end;

# The last interval's pages, each with its offset from that address, in MiB.
def pages_from($buffer):
	def number: ltrimstr("0x") | explode | reduce .[] as $c (0; . * 16 + ($c % 32 + ($c / 64 | floor) * 25 - 16));
	.[-1].rows | map(.offset = ((.addr | number) - ($buffer | number)) / 1048576);
