AC_INIT([dmprof], [2.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_RANLIB
AC_PROG_AWK
AC_PROG_SED
AC_PROG_MKDIR_P

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNING_FLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
AC_SUBST([WARNING_FLAGS])

dnl The runtime cannot share a process with ASan, so these flags reach the analyzer alone.
AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers], [build the analyzer with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
	[SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

dnl Undefined behaviour then raises SIGILL, since UBSan's own library cannot run inside malloc.
AC_ARG_ENABLE([runtime-ubsan],
	[AS_HELP_STRING([--enable-runtime-ubsan], [build the runtime with UBSan])])
AS_IF([test "$enable_runtime_ubsan" = yes],
	[RUNTIME_SANITIZER_FLAGS="-fsanitize=undefined -fsanitize-undefined-trap-on-error"])
AC_SUBST([RUNTIME_SANITIZER_FLAGS])

PKG_CHECK_MODULES([ANALYZER], [glib-2.0 >= 2.68 jansson libpcre2-8 libdw libelf zlib libprotobuf-c])
dnl RHEL 9 has GLib 2.68. With these, a use of anything newer is a warning on every system.
ANALYZER_CFLAGS="$ANALYZER_CFLAGS -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68"
ANALYZER_CFLAGS="$ANALYZER_CFLAGS -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68"
PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([without check, the tests will not build])])
AC_CHECK_LIB([iberty], [cplus_demangle], [ANALYZER_LIBS="$ANALYZER_LIBS -liberty -lm"],
	[AC_MSG_ERROR([dmprof needs libiberty])])
dnl Debian keeps this header in libiberty/, and Fedora and RHEL do not.
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [have_demangle_h=yes; break], [],
	[#define HAVE_DECL_BASENAME 1])
AS_IF([test "$have_demangle_h" != yes], [AC_MSG_ERROR([dmprof needs libiberty's demangle.h])])

AC_ARG_WITH([ncurses], [AS_HELP_STRING([--without-ncurses], [leave out dmprof top])])
have_ncurses=no
AS_IF([test "$with_ncurses" != no],
	[PKG_CHECK_MODULES([NCURSES], [ncursesw], [have_ncurses=yes],
		[AS_IF([test "$with_ncurses" = yes], [AC_MSG_ERROR([--with-ncurses needs ncursesw])],
			[AC_MSG_WARN([without ncursesw, there will be no dmprof top])])])])
AM_CONDITIONAL([HAVE_NCURSES], [test "$have_ncurses" = yes])
AS_IF([test "$have_ncurses" = yes],
	[AC_DEFINE([HAVE_NCURSES], [1], [Define to build dmprof top.])
	ANALYZER_CFLAGS="$ANALYZER_CFLAGS $NCURSES_CFLAGS"
	ANALYZER_LIBS="$ANALYZER_LIBS $NCURSES_LIBS"])

AC_ARG_WITH([microhttpd], [AS_HELP_STRING([--without-microhttpd], [leave out dmprof serve])])
have_microhttpd=no
AS_IF([test "$with_microhttpd" != no],
	[PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.71], [have_microhttpd=yes],
		[AS_IF([test "$with_microhttpd" = yes], [AC_MSG_ERROR([--with-microhttpd needs libmicrohttpd])],
			[AC_MSG_WARN([without libmicrohttpd, there will be no dmprof serve])])])])
AM_CONDITIONAL([HAVE_MICROHTTPD], [test "$have_microhttpd" = yes])
AS_IF([test "$have_microhttpd" = yes],
	[AC_DEFINE([HAVE_MICROHTTPD], [1], [Define to build dmprof serve.])
	ANALYZER_CFLAGS="$ANALYZER_CFLAGS $MICROHTTPD_CFLAGS"
	ANALYZER_LIBS="$ANALYZER_LIBS $MICROHTTPD_LIBS"])

dnl Other people's headers are not held to our warnings.
ANALYZER_CFLAGS=$(echo " $ANALYZER_CFLAGS" | $SED 's/ -I/ -isystem /g')

AM_MISSING_PROG([SCDOC], [scdoc])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([dmprof needs protoc-c])])

dnl The system's dygraphs is preferred to the copy that `make dist` puts in the tarball.
AC_ARG_WITH([dygraphs],
	[AS_HELP_STRING([--with-dygraphs=DIR], [the folder that holds dygraph.min.js, which draws the report's timeline])])
AS_CASE([$with_dygraphs],
	[no], [],
	[yes | ""], [for folder in /usr/share/javascript/dygraphs "$srcdir/dygraphs"; do
		AS_IF([test -r "$folder/dygraph.min.js"], [DYGRAPHS=$folder/dygraph.min.js; break])
	done],
	[DYGRAPHS=$with_dygraphs/dygraph.min.js])
AS_IF([test "$with_dygraphs" = no || test -r "$DYGRAPHS"], [],
	[test -n "$with_dygraphs"], [AC_MSG_ERROR([--with-dygraphs=$with_dygraphs: found no dygraph.min.js])],
	[AC_MSG_WARN([without dygraphs, reports will have no timeline graph; see --with-dygraphs])])
AC_SUBST([DYGRAPHS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
