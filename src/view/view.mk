# Embeds the report's page, style and script as the strings that assets.h declares.

VIEW_SCRIPTS = $(addprefix src/view/,draw.js clusters.js zoom.js pictures.js spectrum.js page.js)

embed = echo 'const char $(1)[] = {' && cat $(2) | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g' && \
	echo '0};'

build/view_assets.c: src/view/page.html src/view/page.css $(VIEW_SCRIPTS) src/view/view.mk
	mkdir -p build
	{ echo '#include "view/assets.h"' && $(call embed,page_template,src/view/page.html) && \
		$(call embed,page_style,src/view/page.css) && \
		$(call embed,page_script,$(VIEW_SCRIPTS)); } >$@

OBJS += build/view_assets.o
EXTRA_CLEAN += build/view_assets.c
$(shlib): build/view_assets.o
