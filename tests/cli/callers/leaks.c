/* Leaks through three libraries for about a second, each from a function of its own. */
#include <libxml/parser.h>
#include <openssl/ssl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

/* SSL_new would not do: in newer versions it ends in a tail call, and so is in no stack. */
static void open_connection(void)
{
	for (int i = 0; i < 300; i++)
		if (!SSL_SESSION_new()) /* OpenSSL leak. */
			abort();
}

static void read_feed(void)
{
	static const char feed[] = "<feed><a b='c'>d</a><a b='c'>d</a><a b='c'>d</a></feed>";
	for (int i = 0; i < 60; i++)
		if (!xmlReadMemory(feed, sizeof(feed) - 1, "feed", NULL, 0)) /* libxml2 leak. */
			abort();
}

static void find_user(sqlite3 *database)
{
	sqlite3_stmt *query;
	for (int i = 0; i < 100; i++)
		if (sqlite3_prepare_v2(database, "select 1", -1, &query, NULL)) /* SQLite leak. */
			abort();
}

int main(int argc, char **argv)
{
	SSL_CTX *context = SSL_CTX_new(TLS_method());
	sqlite3 *database;
	if (argc != 2 || !context || sqlite3_open(":memory:", &database))
		return 1;
	for (int round = atoi(argv[1]); round > 0; round--) {
		open_connection();
		read_feed();
		find_user(database);
		usleep(20000);
	}
	return 0;
}
