# ringkm-watch, a client that is installed beside psql.

WATCH_SOURCES = $(wildcard src/watch/*.c)

all: build/ringkm-watch
install: install-watch
uninstall: uninstall-watch
clean: clean-watch

build/ringkm-watch: $(WATCH_SOURCES) $(wildcard $(addprefix src/watch/*.,h html js)) flags.mk
	$(MKDIR_P) build
	$(CC) $(CFLAGS) -Isrc -I$(includedir) -o $@ $(filter %.c,$^) $(LDFLAGS) $(LDFLAGS_EX) $(libpq)

.PHONY: install-watch uninstall-watch clean-watch
install-watch: build/ringkm-watch
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(bindir)/ringkm-watch'

uninstall-watch:
	rm -f '$(DESTDIR)$(bindir)/ringkm-watch'

clean-watch:
	rm -f build/ringkm-watch
