#include "tests/bindings/preload/client.h"

int main(int argc, char **argv) {
    return client_main(argc, argv);
}
