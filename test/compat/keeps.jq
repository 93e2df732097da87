# Whether the output $new keeps all of the output $old, both in the $format. Prints the first losses
# and changes, and nothing if there are only these additions:
#   json        keys, in any object
#   csv         columns after the old ones
#   text        the same, in piped text and in the dump; and the lines that advice has gained
#   prometheus  lines, and other words of help
#   folded      none

# The release says that no recording has policies, which is no longer true.
def new: $new | gsub("A service's memory policy was not recorded, [^.]*\\. Record with --view advice\\.";
	"A recording holds no memory policies or cpusets, so a cause may be wrong, and there is no command.");

def lines: split("\n");

def json_changes($was; $is; $path):
	if ($was | type) == "object" and ($is | type) == "object" then
		($was | keys_unsorted[]) as $key
		| if $is | has($key) then json_changes($was[$key]; $is[$key]; "\($path).\($key)")
		  else "\($path).\($key) is gone" end
	elif ($was | type) == "array" and ($is | type) == "array" then
		if ($was | length) != ($is | length) then
			"\($path) had \($was | length) items, and has \($is | length)"
		else range($was | length) as $i | json_changes($was[$i]; $is[$i]; "\($path)[\($i)]") end
	elif $was != $is then "\($path) was \($was | tojson), and is \($is | tojson)"
	else empty end;

def values_of: [lines[] | select(. != "") | fromjson];

def is_added: $format == "text" and test("^(No advice for |  (UNDO|KEEP): )");

# The lines of both outputs side by side, as { was, is }.
def pairs: [($old | lines), (new | lines | map(select(is_added | not)))] | transpose[] | { was: .[0], is: .[1] };

def changed: "was: \(.was // "(no line)")\n is: \(.is // "(no line)")";

# A record of CSV ends in a carriage return.
def has_grown($separator):
	.was as $was | $was != null and (.is // "" | startswith(($was | rtrimstr("\r")) + $separator));

def is_kept($may_grow; $separator): .was == .is or ($may_grow and has_grown($separator));

# A row may grow only under titles that have grown, or a longer last cell would pass as a column.
def csv_changes:
	(first(pairs) | has_grown(",")) as $may_grow | pairs | select(is_kept($may_grow; ",") | not) | changed;

# Titles are in capitals but for their units, and a table ends at an empty line.
def are_titles: gsub("\\([^)]*\\)"; "") | test("^[^a-z]*[A-Z]{3}[^a-z]*$");

def text_changes:
	foreach pairs as $pair ({};
		if $pair.was == "" then {}
		elif (.in_table | not) and ($pair.was // "" | are_titles) then
			{ in_table: true, may_grow: ($pair | has_grown(" ")) }
		else . end;
		.may_grow as $may_grow | $pair | select(is_kept($may_grow; " ") | not) | changed);

def metrics: lines | map(if startswith("# HELP ") then split(" ")[:3] | join(" ") else . end);

# The old lines are all there, in their order.
def prometheus_changes:
	($old | metrics) as $wanted
	| reduce (new | metrics[]) as $line (0; if $wanted[.] == $line then . + 1 else . end)
	| $wanted[.] // empty | "gone: \(.)";

limit(5;
	if $format == "json" then json_changes($old | values_of; new | values_of; "")
	elif $format == "csv" then csv_changes
	elif $format == "text" then text_changes
	elif $format == "prometheus" then prometheus_changes
	else pairs | select(.was != .is) | changed end)
