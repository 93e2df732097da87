# For filters over the array of all objects that a run printed.

def view($name): map(select(.view == $name));
def rows: [.[].rows[]];
def rows($pid): rows | map(select(.pid == $pid));
def total(figure): map(figure) | add // 0;
def between($least; $most): type == "number" and . >= $least and . <= $most;
def has_keys($wanted): ($wanted - keys) == [];
