/*
 * Every statement that is sent to Oracle, but for those on the user's own tables, which scan.c
 * makes. In them, %s is a string, %r is text as it is, %u is a uint64_t, and @ is DBA or ALL.
 */
#pragma once

#include "oracle/value/text.h"

/* The session */

#define QUERY_SETTINGS                                                                             \
    "ALTER SESSION SET NLS_DATE_FORMAT = '" ORACLE_DATE_FORMAT "'"                                 \
    " NLS_TIMESTAMP_FORMAT = '" ORACLE_TIMESTAMP_FORMAT "'"                                        \
    " NLS_TIMESTAMP_TZ_FORMAT = '" ORACLE_ZONED_FORMAT "'"                                         \
    " NLS_NUMERIC_CHARACTERS = '.,' NLS_SORT = 'BINARY' NLS_COMP = 'BINARY'"                       \
    " NLS_CALENDAR = 'GREGORIAN'"
#define QUERY_TIME_ZONE "ALTER SESSION SET TIME_ZONE = '+00:00'"
#define QUERY_SET_CONTAINER "ALTER SESSION SET CONTAINER = %r"
#define QUERY_VERSION "SELECT VERSION FROM V$INSTANCE"
/* %r is CDB, or before 12c 'NO'. */
#define QUERY_DATABASE                                                                             \
    "SELECT TO_CHAR(DBID), TO_CHAR(RESETLOGS_CHANGE#), DATABASE_ROLE, %r, "                        \
    "TO_CHAR(SYSTIMESTAMP, 'TZH:TZM') FROM V$DATABASE"
#define QUERY_CONTAINER "SELECT SYS_CONTEXT('USERENV', 'CON_NAME') FROM DUAL"
#define QUERY_STORAGE                                                                              \
    "SELECT VALUE, DBTIMEZONE FROM NLS_DATABASE_PARAMETERS WHERE PARAMETER IN "                    \
    "('NLS_CHARACTERSET', 'NLS_NCHAR_CHARACTERSET') ORDER BY PARAMETER"

/* The redo */

#define QUERY_CURRENT_SCN "SELECT TO_CHAR(CURRENT_SCN) FROM V$DATABASE"
#define QUERY_TRANSACTIONS "SELECT XIDUSN, XIDSLOT, XIDSQN, TO_CHAR(START_SCN) FROM GV$TRANSACTION"
/* %r is TO_CHAR(LAST_REDO_CHANGE#), or in 10g NULL. */
#define QUERY_THREADS                                                                              \
    "SELECT THREAD#, SEQUENCE#, STATUS, ENABLED, TO_CHAR(ENABLE_CHANGE#), "                        \
    "TO_CHAR(DISABLE_CHANGE#), TO_CHAR(CHECKPOINT_CHANGE#), %r FROM V$THREAD"
/* %r is TO_CHAR(L.NEXT_CHANGE#), or in 10g NULL. The next has the same columns. */
#define QUERY_ONLINE_LOGS                                                                          \
    "SELECT L.THREAD#, L.SEQUENCE#, TO_CHAR(L.FIRST_CHANGE#), %r, TO_CHAR(L.BYTES), "              \
    "TO_CHAR(L.FIRST_TIME), L.STATUS, F.MEMBER FROM V$LOG L, V$LOGFILE F "                         \
    "WHERE F.GROUP# = L.GROUP# AND F.TYPE = 'ONLINE' AND F.STATUS IS NULL "                        \
    "AND L.STATUS IN ('CURRENT', 'ACTIVE', 'INACTIVE')"
#define QUERY_ARCHIVED_LOGS                                                                        \
    "SELECT THREAD#, SEQUENCE#, TO_CHAR(FIRST_CHANGE#), TO_CHAR(NEXT_CHANGE#), "                   \
    "TO_CHAR(BLOCKS * BLOCK_SIZE), TO_CHAR(FIRST_TIME), STATUS, NAME FROM V$ARCHIVED_LOG "         \
    "WHERE STANDBY_DEST = 'NO' AND RESETLOGS_CHANGE# = %u AND NEXT_CHANGE# > %u"
#define QUERY_ONLINE_SEQUENCES "SELECT THREAD#, SEQUENCE# FROM V$LOG"

/* %r is NEW or ADDFILE. */
#define QUERY_ADD_LOG                                                                              \
    "BEGIN DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => %s, OPTIONS => DBMS_LOGMNR.%r); END;"
#define QUERY_START_MINING                                                                         \
    "BEGIN DBMS_LOGMNR.START_LOGMNR(STARTSCN => %u, ENDSCN => %u, "                                \
    "OPTIONS => DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG + DBMS_LOGMNR.NO_SQL_DELIMITER + "            \
    "DBMS_LOGMNR.NO_ROWID_IN_STMT); END;"
#define QUERY_END_MINING "BEGIN DBMS_LOGMNR.END_LOGMNR; END;"
/*
 * The columns are those of enum redo_field. The first %r is SRC_CON_ID, or before 12c 0. The second
 * is a test of the container, and the third one of the owner. Rows that name no table always pass.
 */
#define QUERY_CONTENTS                                                                             \
    "SELECT TO_CHAR(SCN), TO_CHAR(TIMESTAMP, 'YYYY-MM-DD HH24:MI:SS'), THREAD#, RS_ID, SSN, %r, "  \
    "XIDUSN, XIDSLT, XIDSQN, OPERATION_CODE, OPERATION, ROLLBACK, SEG_OWNER, TABLE_NAME, "         \
    "DATA_OBJ#, ROW_ID, CSF, STATUS, INFO, SQL_REDO FROM V$LOGMNR_CONTENTS "                       \
    "WHERE OPERATION_CODE = 34 OR STATUS = 1343 OR (%r AND OPERATION_CODE NOT IN (0, 25) AND "     \
    "(OPERATION_CODE IN (6, 7, 27, 36) OR SEG_OWNER IS NULL OR %r))"

#define QUERY_OWNERS "SELECT USERNAME FROM ALL_USERS ORDER BY USERNAME"

/* The dictionary. Each of these takes an owner, and then a table's name or NULL, twice. */

#define OF_TABLES(owner, table) owner " = %s AND (%s IS NULL OR " table " = %s)"

#define QUERY_TABLES                                                                               \
    "SELECT TABLE_NAME, PARTITIONED, IOT_TYPE, LOGGING, TO_CHAR(NUM_ROWS), TO_CHAR(AVG_ROW_LEN) "  \
    "FROM @_TABLES T WHERE " OF_TABLES(                                                            \
        "OWNER",                                                                                   \
        "TABLE_NAME") " AND TEMPORARY = 'N' AND NESTED = 'NO' AND SECONDARY = 'N' AND DROPPED = "  \
                      "'NO' "                                                                      \
                      "AND (IOT_TYPE IS NULL OR IOT_TYPE = 'IOT') AND TABLE_NAME NOT LIKE "        \
                      "'MLOG$%%' "                                                                 \
                      "AND NOT EXISTS (SELECT 1 FROM @_EXTERNAL_TABLES E WHERE E.OWNER = T.OWNER " \
                      "AND E.TABLE_NAME = T.TABLE_NAME) ORDER BY TABLE_NAME"
/* %r is IDENTITY_COLUMN, or before 12c 'NO'. A virtual column has no SEGMENT_COLUMN_ID. */
#define QUERY_COLUMNS                                                                              \
    "SELECT TABLE_NAME, COLUMN_NAME, SEGMENT_COLUMN_ID, DATA_TYPE, DATA_LENGTH, DATA_PRECISION, "  \
    "DATA_SCALE, CHAR_LENGTH, CHAR_USED, NULLABLE, HIDDEN_COLUMN, %r, DATA_DEFAULT "               \
    "FROM @_TAB_COLS WHERE " OF_TABLES("OWNER",                                                    \
                                       "TABLE_NAME") " ORDER BY TABLE_NAME, INTERNAL_COLUMN_ID"
#define QUERY_KEYS                                                                                 \
    "SELECT K.TABLE_NAME, K.CONSTRAINT_NAME, K.CONSTRAINT_TYPE, K.STATUS, K.VALIDATED, "           \
    "C.COLUMN_NAME, K.DELETE_RULE, P.OWNER, P.TABLE_NAME, P.COLUMN_NAME, T.DATA_TYPE, "            \
    "T.DATA_LENGTH, T.DATA_PRECISION, T.DATA_SCALE, T.CHAR_LENGTH, T.CHAR_USED, K.DEFERRABLE "     \
    "FROM @_CONSTRAINTS K JOIN @_CONS_COLUMNS C ON C.OWNER = K.OWNER "                             \
    "AND C.CONSTRAINT_NAME = K.CONSTRAINT_NAME LEFT JOIN @_CONS_COLUMNS P ON P.OWNER = K.R_OWNER " \
    "AND P.CONSTRAINT_NAME = K.R_CONSTRAINT_NAME AND P.POSITION = C.POSITION "                     \
    "LEFT JOIN @_TAB_COLS T ON T.OWNER = P.OWNER AND T.TABLE_NAME = P.TABLE_NAME "                 \
    "AND T.COLUMN_NAME = P.COLUMN_NAME WHERE " OF_TABLES(                                          \
        "K.OWNER",                                                                                 \
        "K.TABLE_NAME") " AND K.CONSTRAINT_TYPE IN ('P', 'U', 'R') "                               \
                        "ORDER BY K.TABLE_NAME, K.CONSTRAINT_TYPE, K.CONSTRAINT_NAME, C.POSITION"
#define QUERY_CHECKS                                                                               \
    "SELECT TABLE_NAME, CONSTRAINT_NAME, STATUS, VALIDATED, SEARCH_CONDITION FROM @_CONSTRAINTS "  \
    "WHERE " OF_TABLES("OWNER", "TABLE_NAME") " AND CONSTRAINT_TYPE = 'C' "                        \
                                              "ORDER BY TABLE_NAME, CONSTRAINT_NAME"
#define QUERY_INDEXES                                                                              \
    "SELECT I.TABLE_NAME, I.INDEX_NAME, I.UNIQUENESS, I.INDEX_TYPE, C.COLUMN_NAME, C.DESCEND, "    \
    "E.COLUMN_EXPRESSION FROM @_INDEXES I JOIN @_IND_COLUMNS C ON C.INDEX_OWNER = I.OWNER "        \
    "AND C.INDEX_NAME = I.INDEX_NAME LEFT JOIN @_IND_EXPRESSIONS E ON E.INDEX_OWNER = I.OWNER "    \
    "AND E.INDEX_NAME = I.INDEX_NAME AND E.COLUMN_POSITION = C.COLUMN_POSITION "                   \
    "WHERE " OF_TABLES("I.TABLE_OWNER",                                                            \
                       "I.TABLE_NAME") " AND I.INDEX_TYPE <> 'LOB' "                               \
                                       "AND I.STATUS <> 'UNUSABLE' ORDER BY I.TABLE_NAME, "        \
                                       "I.INDEX_NAME, C.COLUMN_POSITION"
#define QUERY_TABLE_COMMENTS                                                                       \
    "SELECT TABLE_NAME, NULL, COMMENTS FROM @_TAB_COMMENTS "                                       \
    "WHERE " OF_TABLES("OWNER", "TABLE_NAME") " AND COMMENTS IS NOT NULL"
#define QUERY_COLUMN_COMMENTS                                                                      \
    "SELECT TABLE_NAME, COLUMN_NAME, COMMENTS FROM @_COL_COMMENTS "                                \
    "WHERE " OF_TABLES("OWNER", "TABLE_NAME") " AND COMMENTS IS NOT NULL"
#define QUERY_OBJECTS                                                                              \
    "SELECT OBJECT_NAME, TO_CHAR(OBJECT_ID), TO_CHAR(LAST_DDL_TIME) FROM @_OBJECTS "               \
    "WHERE " OF_TABLES("OWNER",                                                                    \
                       "OBJECT_NAME") " AND OBJECT_TYPE LIKE 'TABLE%%' ORDER BY OBJECT_ID"
#define QUERY_LOG_GROUPS                                                                           \
    "SELECT TABLE_NAME, LOG_GROUP_TYPE FROM @_LOG_GROUPS WHERE " OF_TABLES("OWNER", "TABLE_NAME")

/* These take only an owner. */

#define QUERY_VIEWS "SELECT VIEW_NAME, TEXT FROM @_VIEWS WHERE OWNER = %s ORDER BY VIEW_NAME"
#define QUERY_VIEW_COLUMNS                                                                         \
    "SELECT C.TABLE_NAME, C.COLUMN_NAME FROM @_TAB_COLS C JOIN @_VIEWS V ON V.OWNER = C.OWNER "    \
    "AND V.VIEW_NAME = C.TABLE_NAME WHERE C.OWNER = %s ORDER BY C.TABLE_NAME, C.COLUMN_ID"
#define QUERY_SEQUENCES                                                                            \
    "SELECT SEQUENCE_NAME, TO_CHAR(LAST_NUMBER), TO_CHAR(INCREMENT_BY), TO_CHAR(MIN_VALUE), "      \
    "TO_CHAR(MAX_VALUE), CYCLE_FLAG FROM @_SEQUENCES WHERE SEQUENCE_OWNER = %s "                   \
    "AND SEQUENCE_NAME NOT LIKE 'ISEQ$$%%' ORDER BY SEQUENCE_NAME"
#define QUERY_PROGRAMS                                                                             \
    "SELECT OBJECT_NAME, OBJECT_TYPE FROM @_OBJECTS WHERE OWNER = %s AND OBJECT_TYPE IN "          \
    "('FUNCTION', 'PROCEDURE', 'PACKAGE', 'TRIGGER', 'TYPE', 'SYNONYM') ORDER BY OBJECT_NAME"

/* Checks */

#define QUERY_LOGGING                                                                              \
    "SELECT LOG_MODE, SUPPLEMENTAL_LOG_DATA_MIN, SUPPLEMENTAL_LOG_DATA_PK, "                       \
    "SUPPLEMENTAL_LOG_DATA_ALL, FORCE_LOGGING FROM V$DATABASE"
#define QUERY_PRIVILEGES "SELECT PRIVILEGE FROM SESSION_PRIVS"
#define QUERY_PROBE "SELECT 1 FROM %r WHERE 1 = 0"
#define QUERY_PROBE_FLASHBACK "SELECT 1 FROM %r AS OF SCN %u WHERE 1 = 0"
