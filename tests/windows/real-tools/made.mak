all:
	echo enum { SIZE = 8 }; > "$(OUT)\made.h"
