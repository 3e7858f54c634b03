/* Writes a large protocol buffer in pieces. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>

/* Appends the encoded message to bytes. A reader merges consecutive messages of one type. */
static inline void protobuf_append(GString *bytes, const ProtobufCMessage *message)
{
	size_t start = bytes->len;
	g_string_set_size(bytes, start + protobuf_c_message_get_packed_size(message));
	protobuf_c_message_pack(message, (uint8_t *)bytes->str + start);
}
