# ringkm-watch, a client that is installed beside psql.

WATCH_SOURCES = $(wildcard src/watch/*.c)

all: build/ringkm-watch
install: install-watch
uninstall: uninstall-watch
clean: clean-watch

build/watch_assets.c: src/watch/banner.html src/watch/live.js src/watch/watch.mk
	mkdir -p build
	{ $(call embed,banner_markup,src/watch/banner.html) && \
		$(call embed,banner_script,src/watch/live.js); } >$@

build/ringkm-watch: $(WATCH_SOURCES) build/watch_assets.c $(wildcard src/watch/*.h)
	$(CC) $(CFLAGS) -Isrc -I$(includedir) -o $@ $(filter %.c,$^) $(LDFLAGS) $(LDFLAGS_EX) $(libpq)

.PHONY: install-watch uninstall-watch clean-watch
install-watch: build/ringkm-watch
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(bindir)/ringkm-watch'

uninstall-watch:
	rm -f '$(DESTDIR)$(bindir)/ringkm-watch'

clean-watch:
	rm -f build/ringkm-watch build/watch_assets.c
