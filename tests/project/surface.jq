# From clang's syntax tree of the public headers: one line for each name that a user can reach, with its type.
# Members keep their order, because initialisers and stored numbers depend on it.
def members: (.inner // [])[] | select(.isImplicit | not);

def open_bases: .bases[]? | select(.access != "private");

def reachable:
    foreach members as $member (
        .tagUsed != "class";
        if $member.kind == "AccessSpecDecl" then $member.access != "private" else . end;
        if . or $member.kind == "FriendDecl" then $member else empty end);

def lines($scope):
    ($scope + .name) as $name
    | if .kind | test("^(Class|Function|TypeAlias|Var)TemplateDecl$") then
        first(members | select(.kind | test("Template.*ParmDecl|Comment|Expr|Operator") | not)) | lines($scope)
    elif .kind == "FriendDecl" then
        members | select(.name and any(.inner[]?; .kind == "CompoundStmt" or .kind == "ParmVarDecl")
                         and (.name | startswith("operator"))) | lines($scope)
    elif .kind == "CXXRecordDecl" and .completeDefinition then
        ([$name, (open_bases | ":", .type.qualType)] | join(" ")), (reachable | lines($name + "::"))
    elif .kind == "EnumDecl" and .inner then
        $name, (members | select(.kind == "EnumConstantDecl") | "\($name)::\(.name)")
    elif .kind == "ConceptDecl" then $name
    elif .name and .type and (.explicitlyDeleted or .previousDecl | not) then "\($name): \(.type.qualType)"
    else empty end;

def declarations($scope):
    members | if .kind == "NamespaceDecl" then declarations($scope + .name + "::") else {$scope, declaration: .} end;

[inputs | declarations("")] as $all
# A base in `detail` gives its members to the public class.
| [$all[] | select(.scope != "detail::") | .declaration | (., .inner[]?) | open_bases.type.qualType] as $bases
| $all
| map(select(.scope != "detail::" or (.scope + .declaration.name | IN($bases[])))
      | .scope as $scope | [.declaration | lines($scope)])
| sort[][]
# What takes an internal type is the library's own way in.
| select(test("\\(.*detail::") | not)
