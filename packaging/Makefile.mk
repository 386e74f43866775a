EXTRA_DIST += packaging/completion.bash packaging/spack

cmakedir = $(libdir)/cmake/pwrwrap
cmake_DATA = packaging/cmake/pwrwrap-config.cmake packaging/cmake/pwrwrap-config-version.cmake

modulefiledir = $(datadir)/modulefiles/pwrwrap
modulefile_DATA = packaging/modules/$(PACKAGE_VERSION)

# bash-completion loads the file that is named like the command.
completiondir = $(datadir)/bash-completion/completions

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) $(srcdir)/packaging/completion.bash '$(DESTDIR)$(completiondir)/pwrwrap'
	for command in $(filter-out pwrwrap,$(bin_PROGRAMS)); do \
		ln -sf pwrwrap '$(DESTDIR)$(completiondir)'/$$command || exit; \
	done

uninstall-local:
	for command in $(bin_PROGRAMS); do rm -f '$(DESTDIR)$(completiondir)'/$$command; done

SIDE_BY_SIDE_TEST_FILES += tests/test_completion.py tests/test_install.py
