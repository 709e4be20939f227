/* An assertion that fails under a name, which is a hidden variable's. */
#define PROMISE(name, holds) name = (holds); assert(name)
