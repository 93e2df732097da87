/* json-c objects, with allocation checked and other users' text made inert. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define JSON_SCHEMA 1

json_object *json_add_object(json_object *parent, const char *key);
json_object *json_add_array(json_object *parent, const char *key);
/* With no key these append to an array. NULL, NAN and infinity become null. */
void json_add_text(json_object *parent, const char *key, const char *text);
void json_add_number(json_object *parent, const char *key, double number, int decimals);
void json_add_integer(json_object *parent, const char *key, int64_t number);
void json_add_flag(json_object *parent, const char *key, bool flag);
/* As text, such as "0x1f". */
void json_add_hex(json_object *parent, const char *key, uint64_t number);

/* On one line. It lasts as long as the object. */
const char *json_serialise(json_object *object);

/* An object that holds "schema". */
json_object *json_start(void);
/* Writes it as one line, and frees it. */
void json_finish(FILE *out, json_object *root);
/*
 * The same for an object that ends with a long array, whose items are then never all in memory:
 * open it with the array's key, write each item, and close it. Each frees the object it is given.
 */
void json_open_list(FILE *out, json_object *root, const char *key);
void json_put_item(FILE *out, json_object *item, bool first);
void json_close_list(FILE *out);
