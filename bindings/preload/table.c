#include "table.h"

#include <pthread.h>
#include <search.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    uintptr_t key;
    _Alignas(max_align_t) char record[];
} Node;

static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) {
    pthread_mutex_lock(&tables);
}

static void unlock(void) {
    pthread_mutex_unlock(&tables);
}

/* A child must not inherit the lock from a thread that it does not have. */
static __attribute__((constructor)) void survive_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

static int compare_keys(const void *left, const void *right) {
    uintptr_t a = ((const Node *)left)->key, b = ((const Node *)right)->key;
    return (a > b) - (a < b);
}

static Node *find_node(Table *table, const void *key) {
    Node **found = (Node **)tfind(&(Node){(uintptr_t)key}, &table->root, compare_keys);
    return found ? *found : NULL;
}

void *table_find(Table *table, const void *key) {
    lock();
    Node *node = find_node(table, key);
    unlock();
    return node ? node->record : NULL;
}

static Node *add_node(Table *table, const void *key) {
    Node *node = calloc(1, sizeof *node + table->record_bytes);
    if (!node)
        return NULL;
    node->key = (uintptr_t)key;
    if (tsearch(node, &table->root, compare_keys))
        return node;
    free(node);
    return NULL;
}

void *table_get(Table *table, const void *key) {
    lock();
    Node *node = find_node(table, key) ?: add_node(table, key);
    unlock();
    return node ? node->record : NULL;
}

void table_remove(Table *table, const void *key) {
    lock();
    Node *node = find_node(table, key);
    if (node)
        tdelete(node, &table->root, compare_keys);
    unlock();
    free(node);
}
