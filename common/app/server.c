#include "common/app/server.h"

#include "common/util/clock.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <unistd.h>

#define DEFAULT_HOST "127.0.0.1"
/* Past this, the oldest connection is dropped: to turn the newest away would lock scrapes out. */
#define MOST_CLIENTS 32
/* Those that were dropped count until the library notices, and it accepts several at a time. */
#define MOST_CONNECTIONS (2 * MOST_CLIENTS)
#define REQUEST_BYTES 16384
/* As long as Prometheus itself waits by default. */
#define SILENCE_S 10

struct server {
	int fd;
	struct MHD_Daemon *daemon;
	struct MHD_Response *home, *not_found, *not_allowed;
	VEC(int) clients; /* Their sockets, the oldest first. Only the server's thread uses it. */

	pthread_mutex_t lock; /* For the rest. */
	struct MHD_Response *fresh, *stale;
	uint64_t stale_at_ns;
};

/* The library counts references to it, so a client keeps the one that it has begun to read. */
static struct MHD_Response *response_of(const char *text)
{
	struct MHD_Response *response = xcheck(
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	return response;
}

/* Names are not looked up, since a monitor has to start while the network is down. */
static int parse_address(const char *address, struct addrinfo **found, struct error *error)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
	const bool bracketed = colon && *address == '[' && colon[-1] == ']';
	AUTO_FREE char *host = xasprintf("%.*s", colon ? (int)(colon - address) - 2 * bracketed : 0,
					 address + bracketed);
	const bool by_default = !colon || strcmp(host, "localhost") == 0;
	const long number = strtol(port, NULL, 10);

	if (port[strspn(port, "0123456789")] || number < 1 || number > UINT16_MAX)
		return error_set(error, EINVAL,
				 "Invalid --listen '%s'. It has to end in a port from 1 to %d.",
				 address, UINT16_MAX);
	/* getaddrinfo() alone would take "0" for every address. */
	if (!(by_default || bracketed || inet_pton(AF_INET, host, &(struct in_addr){ 0 })) ||
	    getaddrinfo(by_default ? DEFAULT_HOST : host, port, &hints, found))
		return error_set(error, EINVAL,
				 "Invalid --listen '%s'. Give a numeric address, as in 0.0.0.0:%ld "
				 "or [::1]:%ld.",
				 address, number, number);
	return 0;
}

int server_open(struct server **result, const char *address, struct error *error)
{
	struct addrinfo *found = NULL;
	struct server *server;
	int status = parse_address(address, &found, error);

	if (status)
		return status;
	*result = server = xcalloc(1, sizeof(*server));
	pthread_mutex_init(&server->lock, NULL);
	server->home = response_of("numatop serves /metrics\n");
	server->not_found = response_of("There is only /metrics\n");
	server->not_allowed = response_of("There is only GET\n");
	MHD_add_response_header(server->not_allowed, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	server->fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (server->fd < 0 ||
	    setsockopt(server->fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(server->fd, found->ai_addr, found->ai_addrlen) || listen(server->fd, SOMAXCONN))
		status = error_set(error, errno, "Cannot listen on %s%s. %m.",
				   strchr(address, ':') ? "" : DEFAULT_HOST ":", address);
	freeaddrinfo(found);
	return status;
}

void server_publish(struct server *server, const char *fresh, const char *stale,
		    uint64_t stale_at_ns)
{
	struct MHD_Response *const latest[] = { response_of(fresh), response_of(stale) };

	pthread_mutex_lock(&server->lock);
	MHD_destroy_response(server->fresh);
	MHD_destroy_response(server->stale);
	server->fresh = latest[0];
	server->stale = latest[1];
	server->stale_at_ns = stale_at_ns;
	pthread_mutex_unlock(&server->lock);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version __attribute__((unused)),
			      const char *upload __attribute__((unused)),
			      size_t *upload_bytes __attribute__((unused)),
			      void **state __attribute__((unused)))
{
	struct server *server = context;
	enum MHD_Result result;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return MHD_queue_response(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
					  server->not_allowed);
	if (strcmp(path, "/") == 0)
		return MHD_queue_response(connection, MHD_HTTP_OK, server->home);
	if (strcmp(path, "/metrics") != 0)
		return MHD_queue_response(connection, MHD_HTTP_NOT_FOUND, server->not_found);
	pthread_mutex_lock(&server->lock);
	result = MHD_queue_response(
		connection, MHD_HTTP_OK,
		clock_read(CLOCK_BOOTTIME) < server->stale_at_ns ? server->fresh : server->stale);
	pthread_mutex_unlock(&server->lock);
	return result;
}

/* The library's own timeout is of silence, which a client escapes by sending a byte now and then.
 */
static void count_client(void *context, struct MHD_Connection *connection,
			 void **state __attribute__((unused)),
			 enum MHD_ConnectionNotificationCode change)
{
	struct server *server = context;
	int leaving =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

	if (change == MHD_CONNECTION_NOTIFY_STARTED) {
		vec_add(&server->clients, leaving);
		if (server->clients.count <= MOST_CLIENTS)
			return;
		leaving = server->clients.items[0];
		shutdown(leaving, SHUT_RDWR);
	}
	vec_keep(fd, &server->clients, *fd != leaving);
}

int server_start(struct server *server, struct error *error)
{
	server->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
		MHD_OPTION_LISTEN_SOCKET, server->fd, MHD_OPTION_NOTIFY_CONNECTION, count_client,
		server, MHD_OPTION_CONNECTION_LIMIT, (unsigned int)MOST_CONNECTIONS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)SILENCE_S, MHD_OPTION_END);
	/* The library closes it, also if it fails. */
	server->fd = -1;
	return server->daemon ? 0
			      : error_set(error, EAGAIN,
					  "Cannot start the server of --listen; see 'ulimit -a'.");
}

void server_close(struct server *server)
{
	if (!server)
		return;
	MHD_stop_daemon(server->daemon);
	if (server->fd >= 0)
		close(server->fd);
	MHD_destroy_response(server->home);
	MHD_destroy_response(server->not_found);
	MHD_destroy_response(server->not_allowed);
	MHD_destroy_response(server->fresh);
	MHD_destroy_response(server->stale);
	vec_free(&server->clients);
	free(server);
}
