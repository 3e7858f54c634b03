/* A stand-in for libpthread.so.0, which had these until glibc 2.34. libdl.c gives the reason. */
char pthread_attr_getstack, pthread_attr_getstacksize, pthread_attr_setstack, pthread_join,
	pthread_key_create, pthread_key_delete, pthread_setspecific;

/* Since 2.34. The library's reference is weak. */
char _Fork;
