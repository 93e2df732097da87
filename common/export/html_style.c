#include "common/export/html.h"

__asm__(".pushsection .rodata\n"
	".globl html_style\n"
	".hidden html_style\n"
	"html_style: .incbin \"common/export/report.css\"\n"
	".byte 0\n"
	".popsection");
