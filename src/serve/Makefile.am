libengine_la_SOURCES += \
	src/serve/client.c src/serve/client.h \
	src/serve/ledger.c src/serve/ledger.h \
	src/serve/protocol.h \
	src/serve/requests.c \
	src/serve/server.c src/serve/server.h \
	src/serve/server_state.h \
	src/serve/session.c src/serve/session.h \
	src/serve/submission.c src/serve/submission.h
