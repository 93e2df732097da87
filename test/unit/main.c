#include "test/unit/tree.h"
#include "test/unit/unit.h"

int main(void)
{
	int status;

	trees_begin();
	status = unit_run();
	trees_end();
	return status;
}
