#include "commands/remote_store.h"

#include "commands/reply.h"

static bool read_file(void* user_data, uint64_t hash, size_t max_length, uint8_t** bytes, size_t* length,
                      Error* error) {
    const Store* local_store = user_data;
    Reply callback = reply_create_callback("downloadFile");
    reply_add_hash(&callback, "hash", hash);
    return reply_invoke_callback(&callback, nullptr, error) &&
           local_store->read(local_store->user_data, hash, max_length, bytes, length, error);
}

Store remote_store_create(Store* local_store) {
    return (Store){.user_data = local_store, .read = read_file};
}
