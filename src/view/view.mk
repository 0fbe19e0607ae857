# Embeds the report's page, style and script as the strings that assets.h declares.

VIEW_SCRIPTS = $(addprefix src/view/,draw.js clusters.js zoom.js pictures.js spectrum.js page.js)

build/view_assets.c: src/view/page.html src/view/page.css $(VIEW_SCRIPTS) src/view/view.mk
	mkdir -p build
	{ $(call embed,page_template,src/view/page.html) && \
		$(call embed,page_style,src/view/page.css) && \
		$(call embed,page_script,$(VIEW_SCRIPTS)); } >$@

OBJS += build/view_assets.o
EXTRA_CLEAN += build/view_assets.c
$(shlib): build/view_assets.o
