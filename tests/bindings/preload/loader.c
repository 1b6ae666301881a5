/* loader MODULE...: loads clients as Python loads its modules, out of each other's sight, and then
 * runs them. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int status = 0;
    for (int i = 1; i < argc; i++)
        if (!dlopen(argv[i], RTLD_NOW | RTLD_LOCAL))
            return puts(dlerror());
    for (int i = 1; i < argc; i++) {
        int (*client_main)(int, char **) = dlsym(dlopen(argv[i], RTLD_NOW), "client_main");
        status |= client_main(1, (char *[]){argv[i], NULL});
    }
    return status;
}
