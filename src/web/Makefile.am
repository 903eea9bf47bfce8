libengine_la_SOURCES += \
	src/web/files.c src/web/files.h \
	src/web/followed_job.c src/web/followed_job.h \
	src/web/http.c src/web/http.h \
	src/web/routes.c src/web/routes.h \
	src/web/web.c src/web/web.h

page_files += src/web/page/files.js src/web/page/server.js
