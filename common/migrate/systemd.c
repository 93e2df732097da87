#include "common/migrate/systemd.h"

#include <systemd/sd-bus.h>

/* systemctl goes the same way for root. It needs no D-Bus daemon. */
#define ADDRESS "unix:path=/run/systemd/private"

struct systemd_request {
	sd_bus *bus;
	sd_bus_message *message;
};

static int request_begin(struct systemd_request *request, const char *method)
{
	int status = sd_bus_new(&request->bus);

	if (status >= 0)
		status = sd_bus_set_address(request->bus, ADDRESS);
	if (status >= 0)
		status = sd_bus_start(request->bus);
	if (status < 0)
		return status;
	return sd_bus_message_new_method_call(
		request->bus, &request->message, "org.freedesktop.systemd1",
		"/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager", method);
}

/* Sends it, unless `status` tells that it could not be built, and frees it. */
static int request_finish(struct systemd_request *request, int status, const char *purpose,
			  struct error *error)
{
	sd_bus_error answer = SD_BUS_ERROR_NULL;

	if (status >= 0)
		status = sd_bus_call(request->bus, request->message, 0, &answer, NULL);
	if (status < 0)
		status = error_set(error, EIO, "Cannot have systemd %s: %s.", purpose,
				   answer.message ?: strerror(-status));
	sd_bus_error_free(&answer);
	sd_bus_message_unref(request->message);
	sd_bus_close_unref(request->bus);
	return MIN(status, 0);
}

/* The value is an array of bytes, with a bit for each node. */
static int append_nodes(sd_bus_message *message, const struct idset *nodes)
{
	AUTO_FREE VEC(uint8_t) mask = { 0 };
	int status;

	idset_each(node, nodes) {
		vec_extend(&mask, (size_t)node / 8 + 1);
		mask.items[node / 8] |= (uint8_t)(1U << node % 8);
	}
	if ((status = sd_bus_message_open_container(message, 'a', "(sv)")) < 0 ||
	    (status = sd_bus_message_open_container(message, 'r', "sv")) < 0 ||
	    (status = sd_bus_message_append(message, "s", "AllowedMemoryNodes")) < 0 ||
	    (status = sd_bus_message_open_container(message, 'v', "ay")) < 0)
		return status;
	status = sd_bus_message_append_array(message, 'y', mask.items, mask.count);
	for (int open = 3; open > 0 && status >= 0; open--)
		status = sd_bus_message_close_container(message);
	return status;
}

int systemd_allow_nodes(const char *unit, const struct idset *nodes, struct error *error)
{
	AUTO_FREE char *purpose = xasprintf("set AllowedMemoryNodes= for %s", unit);
	struct systemd_request request = { 0 };
	const int only_runtime = true;
	int status = request_begin(&request, "SetUnitProperties");

	if (status >= 0)
		status = sd_bus_message_append(request.message, "sb", unit, only_runtime);
	if (status >= 0)
		status = append_nodes(request.message, nodes);
	return request_finish(&request, status, purpose, error);
}

int systemd_reload(struct error *error)
{
	struct systemd_request request = { 0 };
	const int status = request_begin(&request, "Reload");

	return request_finish(&request, status, "read its units again", error);
}
